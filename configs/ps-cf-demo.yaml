# The design of Im and Kim (2012) on the bundled ratings. Six samples are the fewest with which
# Wilcoxon's test can reach 0.05 before Holm's correction.
datasets:
  - {name: demo, sample: {users: 110, count: 6}}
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
