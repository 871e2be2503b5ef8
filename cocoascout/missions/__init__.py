"""What flights leave on a card, and the plans that they follow."""
