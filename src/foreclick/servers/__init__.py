"""World models for programs other than Foreclick."""
