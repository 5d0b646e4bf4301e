"""The report's charts, drawn as inline SVG: importing a plotting library would take longer."""
