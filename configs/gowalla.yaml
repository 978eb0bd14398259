# The split of Gowalla that papers on graph models report (Wang et al., 2019; He et al., 2020), with their settings.
# It needs the two files of that split in a folder named gowalla. For another benchmark, change the paths.
datasets:
  - {name: gowalla, path: gowalla/train.txt, test_path: gowalla/test.txt, layout: lists}
algorithms:
  - {name: EASE, params: {reg: 80}}
  - {name: BPR, params: {n_factors: 128, reg: 0.002, n_epochs: 400}}
  - {name: SLIM, params: {alpha: 0.005, l1_ratio: 1.0e-6}}
  - GF-CF
  - {name: BSPM, params: {n_factors: 448, weight: 0.2, sharpening: 2.5, order: 4, blend: 0}}
seeds: 3
metrics: [recall@20, ndcg@20]

claims:  # from the papers and the BARS benchmark
  - {text: BPR Recall@20, kind: value, of: BPR, metric: recall@20, paper: 0.1627}
  - {text: BPR nDCG@20, kind: value, of: BPR, metric: ndcg@20, paper: 0.1378}
  - {text: SLIM Recall@20, kind: value, of: SLIM, metric: recall@20, paper: 0.1699}
  - {text: SLIM nDCG@20, kind: value, of: SLIM, metric: ndcg@20, paper: 0.1382}
  - {text: EASE Recall@20, kind: value, of: EASE, metric: recall@20, paper: 0.1765}
  - {text: EASE nDCG@20, kind: value, of: EASE, metric: ndcg@20, paper: 0.1467}
  - {text: GF-CF Recall@20, kind: value, of: GF-CF, metric: recall@20, paper: 0.1849}
  - {text: GF-CF nDCG@20, kind: value, of: GF-CF, metric: ndcg@20, paper: 0.1518}
  - {text: BSPM Recall@20, kind: value, of: BSPM, metric: recall@20, paper: 0.192}
  - {text: BSPM nDCG@20, kind: value, of: BSPM, metric: ndcg@20, paper: 0.1597}
