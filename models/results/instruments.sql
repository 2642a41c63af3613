/* Each questionnaire's range and thresholds: the built-in ones, with the workspace's additions and overrides. */
MODEL (name results.instruments, kind VIEW, grain instrument, tags published, end '2020-01-01');

SELECT
  instrument::TEXT,
  min::DOUBLE AS min_score, -- The lowest possible total
  max::DOUBLE AS max_score, -- The highest possible total
  higher_is::TEXT, -- worse or better
  caseness::DOUBLE, -- A case at this score or worse
  remission::DOUBLE, -- Remitted at this score or better
  reliable_change::DOUBLE, -- The smallest change that counts as reliable
  source::TEXT -- Where these come from
FROM core.instruments
