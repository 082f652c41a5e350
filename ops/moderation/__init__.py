"""Commands about players: reviews, bans, erasures and profiles."""
