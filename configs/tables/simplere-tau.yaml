title: The gate's τ on DialogRE v1's validation rows (Xue et al. 2020)
figures: [relations]
every_row:
  candidates: given
  dataset: dialogre-v1
  part: valid
rows:
  tau 0.3:
    settings: {method: {gate_confidence: 0.3}}
    published: {relations: 67.9}
  tau 0.4:
    settings: {method: {gate_confidence: 0.4}}
    published: {relations: 68.3}
  tau 0.5:
    settings: {method: {gate_confidence: 0.5}}
    published: {relations: 68.0}
  tau 0.6:
    settings: {method: {gate_confidence: 0.6}}
    published: {relations: 69.1}
  tau 0.7:
    settings: {method: {gate_confidence: 0.7}}
    published: {relations: 68.6}
  tau 0.8:
    settings: {method: {gate_confidence: 0.8}}
    published: {relations: 68.1}
  tau 0.9:
    settings: {method: {gate_confidence: 0.9}}
    published: {relations: 68.4}
