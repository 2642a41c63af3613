"""Maps the published tables onto the counts that `caseness.results` audits, for the report and the export alike."""
