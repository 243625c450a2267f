"""What is known of a cluster, held in memory, with a record of who read what."""
