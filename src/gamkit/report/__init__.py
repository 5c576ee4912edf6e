"""Writers: the workbook, charts, reports and script of a run folder."""
