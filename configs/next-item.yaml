# The protocol of most papers on the next item: each user's last item is tested, against the whole catalogue.
# These files have no times, so they keep their published order. With a dated log, items that tie are shuffled.
datasets: [amazon-beauty, amazon-sports, amazon-toys]
split: {kind: leave-last-out}
algorithms:
  - ItemKNN  # it ignores the order
  - Transitions
  # - {label: SASRec, from: "sasrec/{dataset}.csv"}  # trained elsewhere, on what `ncrbench splits` writes
metrics: [ndcg, hit_rate]
