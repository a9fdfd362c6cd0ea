# CISA's catalogue of known exploited vulnerabilities.
sources:
  - name: cisa-kev
    url: https://www.cisa.gov/sites/default/files/feeds/known_exploited_vulnerabilities.json
    records:
      path: vulnerabilities
      key: [cveID]
      label: [vulnerabilityName]
      total: count
      status: [knownRansomwareCampaignUse]
      unordered: [cwes]
