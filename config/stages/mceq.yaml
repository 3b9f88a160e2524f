# The target `mceq`, which computes a table for `atmosphere`. The defaults are the paper's.
mceq:
  database: download # into MCEq's own folder, once; or the path of a copy
  interaction_model: SIBYLL23C
  primary_model: HillasGaisser2012 # a class of crflux.models
  primary_tag: H4a # its argument, or null
  site: SouthPole
  months: all # or a list, such as [January, July]; the table is their mean
  zenith_nodes: 100 # spread evenly in cos(zenith)
