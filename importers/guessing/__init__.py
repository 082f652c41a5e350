"""Guesses from sample rows which columns hold which fields. A guess is only ever proposed."""
