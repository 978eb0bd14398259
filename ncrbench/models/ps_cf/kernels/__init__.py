"""The loops of PS-CF: sums over pairs of users, the sweep over settings, the rules that choose, and lists."""
