from fairweave.io.models._bundle import Bundle as Bundle
