"""Who belongs to the fleet: the authority, its register, and the broker's rules."""
