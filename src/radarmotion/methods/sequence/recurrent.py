"""The LSTM that ends three of the comparisons on single actions."""

from torch import Tensor, nn


class LSTMClassifier(nn.Module):
    """(clip, feature, time) to (clip, class) logits."""

    def __init__(self, features: int, cells: int, classes: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(features, momentum=0.3)
        self.lstm = nn.LSTM(features, cells, batch_first=True)
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(cells, classes))

    def forward(self, features: Tensor) -> Tensor:
        outputs, _ = self.lstm(self.norm(features).transpose(1, 2))
        # The mean over time keeps an action that idle time follows from being forgotten.
        return self.head(outputs.mean(dim=1))
