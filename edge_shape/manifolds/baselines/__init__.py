"""The two methods that the paper compares its own with."""
