"""Controls that know nothing of any job."""
