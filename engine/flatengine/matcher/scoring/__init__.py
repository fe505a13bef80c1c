"""What needs no index: a flowgram's base call, its score, its candidate calls and their significance."""
