"""What each screen reads. A module gives the values of the template that has its name."""
