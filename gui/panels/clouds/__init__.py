"""What the Sample and Align panels share: looking into clouds, reading their points, and cleaning them."""
