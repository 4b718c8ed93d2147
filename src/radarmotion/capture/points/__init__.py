"""Files of points: serial streams of TI boards, visualiser replays and tables."""
