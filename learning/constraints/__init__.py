"""Feedback in the forms that learners take."""
