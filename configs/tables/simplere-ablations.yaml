title: SimpleRE's sequence and gate on DialogRE v1 (Xue et al. 2020)
figures: [relations]
every_row:
  candidates: given
  dataset: dialogre-v1
  seeds: [0, 1, 2, 3, 4]
rows:
  SimpleRE:
    published: {relations: 66.3}
  one pair a pass:
    settings: {method: {pairs_in_a_pass: 1}}
    published: {relations: 60.4}
  BRS-v2:
    settings: {method: {layout: BRS-v2}}
    published: {relations: 62.8}
  BRS-v3:
    settings: {method: {layout: BRS-v3}}
    published: {relations: 63.5}
  no gate:
    settings: {method: {gate_tries: 0}}
    published: {relations: 65.5}
