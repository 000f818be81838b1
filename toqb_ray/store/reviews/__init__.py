"""Reviewers' decisions, how they change the tables, and the sample that gives the error rate."""
