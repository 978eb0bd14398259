"""The loops of the KNNs: similarities, estimates of pairs, and scores for lists."""
