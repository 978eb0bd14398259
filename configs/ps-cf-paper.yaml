# Im and Kim (2012): ten samples of 5,000 Netflix users, with every rating left out in turn.
datasets:
  - {name: netflix, sample: {users: 5000, count: 10}}
split: {kind: all-but-one}
seeds: 1  # each user has a draw of their own, so the test over users counts its noise
ratings: [original]
algorithms:  # the first, ordinary CF, is the baseline
  - {name: PersonalizedKNN, label: ordinary, params: {personalize: [size], choose: global},
     diagnostics: [best-on-test, similarities-once]}
  - {name: PersonalizedKNN, label: size, params: {personalize: [size], choose: average},
     diagnostics: [look-ahead]}
  - {name: PersonalizedKNN, label: size+significance, params: {personalize: [size, significance], choose: average},
     diagnostics: [look-ahead]}
  - {name: PersonalizedKNN, label: blend, params: {personalize: [size, significance], choose: blend}}
metrics: [rmse, mae, coverage]
average: users

# The paper's ordinary CF takes the size that is best on the test ratings. The report shows `ordinary` beside it.
claims:
  - {text: MAE with ordinary CF, kind: value, metric: mae, paper: 0.630, datasets: netflix, of: best-on-test}
  - {text: MAE with personal size, kind: value, metric: mae, paper: 0.404, datasets: netflix, of: size}
  - {text: MAE with personal size and significance, kind: value, metric: mae, paper: 0.261, datasets: netflix, of: size+significance}
  - {text: Change in MAE with personal size, kind: change, metric: mae, paper: -35.9, datasets: netflix,
     of: size, against: best-on-test}
  - {text: Change in MAE with personal size and significance, kind: change, metric: mae, paper: -58.5, datasets: netflix,
     of: size+significance, against: best-on-test}
  - {text: RMSE with ordinary CF, kind: value, metric: rmse, paper: 0.798, datasets: netflix, of: best-on-test}
  - {text: RMSE with personal size, kind: value, metric: rmse, paper: 0.622, datasets: netflix, of: size}
  - {text: RMSE with personal size and significance, kind: value, metric: rmse, paper: 0.491, datasets: netflix, of: size+significance}
  - {text: Change in RMSE with personal size, kind: change, metric: rmse, paper: -22.0, datasets: netflix,
     of: size, against: best-on-test}
  - {text: Change in RMSE with personal size and significance, kind: change, metric: rmse, paper: -38.4, datasets: netflix,
     of: size+significance, against: best-on-test}
  - {text: Coverage with ordinary CF, kind: value, metric: coverage, paper: 0.989, datasets: netflix, of: best-on-test}
  - {text: Coverage with personal size, kind: value, metric: coverage, paper: 0.968, datasets: netflix, of: size}
  - {text: Coverage with personal size and significance, kind: value, metric: coverage, paper: 0.967, datasets: netflix, of: size+significance}
  - {text: Mean size in ordinary CF, kind: setting, setting: size, paper: 28.5, datasets: netflix, of: best-on-test}
  - {text: Mean personal size, kind: setting, setting: size, paper: 22.5, datasets: netflix, of: size}
  - {text: Mean personal cut-off, kind: setting, setting: significance, paper: 25.6, datasets: netflix, of: size+significance}
  - {text: Personal size lowers RMSE (p < 0.01), kind: significant, metric: rmse, level: 0.01, datasets: netflix,
     of: size, against: best-on-test}
  - {text: Personal significance lowers it further (p < 0.01), kind: significant, metric: rmse, level: 0.01, datasets: netflix,
     of: size+significance, against: size}
