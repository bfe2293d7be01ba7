"""What every report needs: intervals, drawing a table, the frame of a page, and keeping a result."""
