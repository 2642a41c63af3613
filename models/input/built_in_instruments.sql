/* The instruments that ship with the product, each with its source. */
MODEL (
  name input.built_in_instruments,
  kind SEED (path '../../seeds/instruments.csv'),
  columns (
    instrument TEXT, min DOUBLE, max DOUBLE, items INT, item_min DOUBLE, item_max DOUBLE, item_maxima TEXT,
    not_assessed_codes TEXT, reversed TEXT, max_missing_items INT, self_harm_item INT, higher_is TEXT,
    caseness DOUBLE, remission DOUBLE, reliable_change DOUBLE, severity_cuts TEXT, source TEXT
  ),
  grain instrument
)
