from ._bundle import Bundle as Bundle
from ._saving import load as load
from ._saving import model_bytes as model_bytes
from ._saving import save as save
