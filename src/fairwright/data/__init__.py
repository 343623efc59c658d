"""The checked inputs that methods share: columns, groups, outcomes, bins and seeded draws."""
