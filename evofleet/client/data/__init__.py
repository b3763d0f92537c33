"""From the files and objects that users have to a run's rows."""
