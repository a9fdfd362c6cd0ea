# The FDA's Orange Book: each product, with its patents and exclusivities.
sources:
  - name: orange-book
    url: https://www.fda.gov/media/76860/download
    records:
      member: products.txt
      key: [Appl_Type, Appl_No, Product_No]
      label: [Trade_Name, Strength]
      status: [Type] # RX, OTC or DISCN
      join:
        - member: patent.txt
          into: patents
        - member: exclusivity.txt
          into: exclusivities
