title: SimpleRE on DialogRE (Xue et al. 2020)
figures: [relations, f1c]
every_row:
  candidates: given
  seeds: [0, 1, 2, 3, 4]
rows:
  v1:
    dataset: dialogre-v1
    published: {relations: 66.3}
  English:
    dataset: dialogre-en
    published: {relations: 66.7}
  Chinese:
    dataset: dialogre-zh
    published: {relations: 65.2}
  English, default recipe:
    dataset: dialogre-en
    recipe: default
  English, default recipe for listed pairs:
    dataset: dialogre-en
    recipe: default
    settings: {method: {find_arguments: false}}
  Chinese, default recipe:
    dataset: dialogre-zh
    recipe: default
