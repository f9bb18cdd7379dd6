"""What several studies have in common when they plan and measure."""
