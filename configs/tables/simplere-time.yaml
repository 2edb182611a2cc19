title: An epoch with and without BRS on DialogRE v1 (0.9 and 4.7 minutes in Xue et al. 2020)
figures: [relations]
every_row:
  candidates: given
  dataset: dialogre-v1
  settings: {training: {epochs: 1}}
rows:
  BRS:
  one pair a pass:
    settings: {method: {pairs_in_a_pass: 1}}
