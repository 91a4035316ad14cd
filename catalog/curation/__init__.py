"""From quotes to versions: the pure decision (`decide`), and the sync and the review that apply it."""
