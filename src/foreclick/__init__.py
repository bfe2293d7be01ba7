"""Foreclick lets web agents look before they click."""
