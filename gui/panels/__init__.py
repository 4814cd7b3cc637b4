"""One panel for each job. `panel.Panel` holds all that they share."""
