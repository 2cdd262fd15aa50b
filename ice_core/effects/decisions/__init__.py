"""What is at stake in a decision. Downloaded scripts import it from here."""
