"""What is known of each pair, as columns, and the store that holds it between passes."""
