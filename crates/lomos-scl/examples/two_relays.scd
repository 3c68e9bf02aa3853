<?xml version="1.0" encoding="UTF-8"?>
<!-- Two relays and four switchgears: the example of Zhang and Gunter,
     "Application-Aware Secure Multicast for Power Grid Communications", section III. -->
<SCL xmlns="http://www.iec.ch/61850/2003/SCL" version="2007" revision="B" release="4">
  <Header id="two-relays"/>
  <Communication>
    <SubNetwork name="Bus">
      <BitRate unit="b/s" multiplier="M">100</BitRate>
      <ConnectedAP iedName="P1" apName="AP1">
        <GSE ldInst="PROT" cbName="Trip">
          <Address><P type="MAC-Address">01-0C-CD-01-00-01</P><P type="APPID">0001</P></Address>
        </GSE>
        <GSE ldInst="PROT" cbName="Status">
          <Address><P type="MAC-Address">01-0C-CD-01-00-02</P><P type="APPID">0002</P></Address>
        </GSE>
      </ConnectedAP>
      <ConnectedAP iedName="P2" apName="AP1">
        <GSE ldInst="PROT" cbName="Trip">
          <Address><P type="MAC-Address">01-0C-CD-01-00-03</P><P type="APPID">0003</P></Address>
        </GSE>
        <GSE ldInst="PROT" cbName="Status">
          <Address><P type="MAC-Address">01-0C-CD-01-00-04</P><P type="APPID">0004</P></Address>
        </GSE>
      </ConnectedAP>
      <ConnectedAP iedName="S1" apName="AP1"/>
      <ConnectedAP iedName="S2" apName="AP1"/>
      <ConnectedAP iedName="S3" apName="AP1"/>
      <ConnectedAP iedName="S4" apName="AP1"/>
    </SubNetwork>
  </Communication>
  <IED name="P1">
    <AccessPoint name="AP1">
      <Server>
        <Authentication/>
        <LDevice inst="PROT">
          <LN0 lnClass="LLN0" inst="" lnType="LLN0">
            <DataSet name="TripData">
              <FCDA ldInst="PROT" lnClass="PDIS" lnInst="1" doName="Op" fc="ST"/>
              <FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" fc="ST"/>
            </DataSet>
            <DataSet name="StatusData">
              <FCDA ldInst="PROT" lnClass="GGIO" lnInst="1" doName="Ind1" fc="ST"/>
              <FCDA ldInst="PROT" lnClass="GGIO" lnInst="1" doName="Ind2" fc="ST"/>
            </DataSet>
            <GSEControl name="Trip" datSet="TripData" appID="P1Trip" confRev="1"/>
            <GSEControl name="Status" datSet="StatusData" appID="P1Status" confRev="1"/>
          </LN0>
          <LN lnClass="PDIS" inst="1" lnType="PDIS"/>
          <LN lnClass="PTRC" inst="1" lnType="PTRC"/>
          <LN lnClass="GGIO" inst="1" lnType="GGIO"/>
        </LDevice>
      </Server>
    </AccessPoint>
  </IED>
  <IED name="P2">
    <AccessPoint name="AP1">
      <Server>
        <Authentication/>
        <LDevice inst="PROT">
          <LN0 lnClass="LLN0" inst="" lnType="LLN0">
            <DataSet name="TripData">
              <FCDA ldInst="PROT" lnClass="PDIS" lnInst="1" doName="Op" fc="ST"/>
              <FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" fc="ST"/>
            </DataSet>
            <DataSet name="StatusData">
              <FCDA ldInst="PROT" lnClass="GGIO" lnInst="1" doName="Ind1" fc="ST"/>
              <FCDA ldInst="PROT" lnClass="GGIO" lnInst="1" doName="Ind2" fc="ST"/>
            </DataSet>
            <GSEControl name="Trip" datSet="TripData" appID="P2Trip" confRev="1"/>
            <GSEControl name="Status" datSet="StatusData" appID="P2Status" confRev="1"/>
          </LN0>
          <LN lnClass="PDIS" inst="1" lnType="PDIS"/>
          <LN lnClass="PTRC" inst="1" lnType="PTRC"/>
          <LN lnClass="GGIO" inst="1" lnType="GGIO"/>
        </LDevice>
      </Server>
    </AccessPoint>
  </IED>
  <IED name="S1">
    <AccessPoint name="AP1">
      <Server>
        <Authentication/>
        <LDevice inst="CTRL">
          <LN0 lnClass="LLN0" inst="" lnType="LLN0">
            <Inputs>
              <ExtRef iedName="P1" ldInst="PROT" lnClass="PDIS" lnInst="1" doName="Op" daName="general" srcCBName="Trip"/>
              <ExtRef iedName="P1" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" srcCBName="Trip"/>
              <ExtRef iedName="P1" ldInst="PROT" lnClass="GGIO" lnInst="1" doName="Ind1" daName="stVal" srcCBName="Status"/>
              <ExtRef iedName="P1" ldInst="PROT" lnClass="GGIO" lnInst="1" doName="Ind2" daName="stVal" srcCBName="Status"/>
            </Inputs>
          </LN0>
        </LDevice>
      </Server>
    </AccessPoint>
  </IED>
  <IED name="S2">
    <AccessPoint name="AP1">
      <Server>
        <Authentication/>
        <LDevice inst="CTRL">
          <LN0 lnClass="LLN0" inst="" lnType="LLN0">
            <Inputs>
              <ExtRef iedName="P1" ldInst="PROT" lnClass="PDIS" lnInst="1" doName="Op" daName="general" srcCBName="Trip"/>
              <ExtRef iedName="P1" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" srcCBName="Trip"/>
              <ExtRef iedName="P2" ldInst="PROT" lnClass="GGIO" lnInst="1" doName="Ind1" daName="stVal" srcCBName="Status"/>
              <ExtRef iedName="P2" ldInst="PROT" lnClass="GGIO" lnInst="1" doName="Ind2" daName="stVal" srcCBName="Status"/>
            </Inputs>
          </LN0>
        </LDevice>
      </Server>
    </AccessPoint>
  </IED>
  <IED name="S3">
    <AccessPoint name="AP1">
      <Server>
        <Authentication/>
        <LDevice inst="CTRL">
          <LN0 lnClass="LLN0" inst="" lnType="LLN0">
            <Inputs>
              <ExtRef iedName="P2" ldInst="PROT" lnClass="PDIS" lnInst="1" doName="Op" daName="general" srcCBName="Trip"/>
              <ExtRef iedName="P2" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" srcCBName="Trip"/>
              <ExtRef iedName="P1" ldInst="PROT" lnClass="GGIO" lnInst="1" doName="Ind1" daName="stVal" srcCBName="Status"/>
              <ExtRef iedName="P1" ldInst="PROT" lnClass="GGIO" lnInst="1" doName="Ind2" daName="stVal" srcCBName="Status"/>
            </Inputs>
          </LN0>
        </LDevice>
      </Server>
    </AccessPoint>
  </IED>
  <IED name="S4">
    <AccessPoint name="AP1">
      <Server>
        <Authentication/>
        <LDevice inst="CTRL">
          <LN0 lnClass="LLN0" inst="" lnType="LLN0">
            <Inputs>
              <ExtRef iedName="P2" ldInst="PROT" lnClass="PDIS" lnInst="1" doName="Op" daName="general" srcCBName="Trip"/>
              <ExtRef iedName="P2" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" srcCBName="Trip"/>
              <ExtRef iedName="P2" ldInst="PROT" lnClass="GGIO" lnInst="1" doName="Ind1" daName="stVal" srcCBName="Status"/>
              <ExtRef iedName="P2" ldInst="PROT" lnClass="GGIO" lnInst="1" doName="Ind2" daName="stVal" srcCBName="Status"/>
            </Inputs>
          </LN0>
        </LDevice>
      </Server>
    </AccessPoint>
  </IED>
  <DataTypeTemplates>
    <LNodeType id="LLN0" lnClass="LLN0"><DO name="Loc" type="SPS"/></LNodeType>
    <LNodeType id="PDIS" lnClass="PDIS"><DO name="Op" type="ACT"/><DO name="Blk" type="SPS"/></LNodeType>
    <LNodeType id="PTRC" lnClass="PTRC"><DO name="Tr" type="ACT"/></LNodeType>
    <LNodeType id="GGIO" lnClass="GGIO"><DO name="Ind1" type="SPS"/><DO name="Ind2" type="SPS"/></LNodeType>
    <DOType id="ACT" cdc="ACT"><DA name="general" bType="BOOLEAN" fc="ST"/></DOType>
    <DOType id="SPS" cdc="SPS"><DA name="stVal" bType="BOOLEAN" fc="ST"/></DOType>
  </DataTypeTemplates>
</SCL>
