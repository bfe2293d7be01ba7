"""Ranking: does a ranker put the right action first, and do predictions help it?"""
