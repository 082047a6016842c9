"""What the console and the dashboard share: the login, pages, charts and labelling."""
