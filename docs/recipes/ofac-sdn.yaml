# OFAC's list of specially designated nationals. The file has no header.
sources:
  - name: ofac-sdn
    url: https://sanctionslistservice.ofac.treas.gov/api/PublicationPreview/exports/SDN.CSV
    records:
      columns: [ent_num, SDN_Name, SDN_Type, Program, Title, Call_Sign, Vess_type, Tonnage, GRT, Vess_flag,
                Vess_owner, Remarks]
      key: [ent_num]
      label: [SDN_Name]
      nulls: ["-0-"]
      split:
        Program: "] ["
      unordered: [Program]
      status: [Program]
