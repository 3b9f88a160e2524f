# The target `mceq`, which computes a table for `atmosphere`. The defaults follow the paper.
mceq:
  database: download # into MCEq's own folder, once; or the path of a copy
  interaction_model: SIBYLL23D # the paper's SIBYLL23C is not in MCEq 1.4's database
  primary_model: HillasGaisser2012 # a class of crflux.models
  primary_tag: H4a # its argument, or null
  site: SouthPole
  months: all # or a list, such as [January, July]; the table is their mean
  zenith_nodes: 100 # spread evenly in cos(zenith)
