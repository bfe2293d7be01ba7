"""What a shop adds to Oscar: subscriptions, rentals, returns, gift cards and the like."""
