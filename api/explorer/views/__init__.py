"""The explorer's views: what each asks, and the template that shows it."""
