// The client that opcua.py runs. It trusts the server's certificate, and no other.
const fs = require("fs");
const ua = require("node-opcua-client");
const { OPCUACertificateManager } = require("node-opcua-certificate-manager");

const { url, policies, paths } = JSON.parse(process.argv[2]);
const value = (path) => ({ nodeId: `ns=2;s=${path}`, attributeId: ua.AttributeIds.Value });

async function errand(session) {
  const found = await session.read(paths.map(value));
  const read = Object.fromEntries(
    found.map((data, n) => [paths[n], [data.value.value, data.statusCode.name]]),
  );
  const unit = (await session.read(value(`${paths[0]}.unit`))).value.value.displayName.text;
  const subscription = await session.createSubscription2({
    requestedPublishingInterval: 50,
    publishingEnabled: true,
  });
  const item = ua.ClientMonitoredItem.create(
    subscription,
    value(paths[0]),
    {},
    ua.TimestampsToReturn.Both,
  );
  const heard = await new Promise((resolve) =>
    item.once("changed", (data) => resolve(data.value.value)),
  );
  const write = await session
    .write({ ...value(paths[0]), value: { value: { dataType: ua.DataType.Double, value: 1 } } })
    .then(
      (status) => status.name,
      (error) => error.response.responseHeader.serviceResult.name,
    );
  return { read, unit, heard, write };
}

async function main() {
  const trust = new OPCUACertificateManager({
    rootFolder: "pki",
    automaticallyAcceptUnknownCertificate: false,
  });
  await trust.initialize();
  await trust.trustCertificate(fs.readFileSync("data/opcua/certificate.der"));
  const seen = {};
  for (const policy of policies) {
    const client = ua.OPCUAClient.create({
      applicationUri: "urn:perch:plant:scada",
      certificateFile: "opcua/certificate.der",
      privateKeyFile: "opcua/key.pem",
      clientCertificateManager: trust,
      securityMode: ua.MessageSecurityMode.SignAndEncrypt,
      securityPolicy: ua.SecurityPolicy[policy],
      connectionStrategy: { maxRetry: 0 },
    });
    seen[policy] = await client.withSessionAsync(url, errand);
  }
  fs.writeFileSync("seen.json", JSON.stringify(seen));
  // The watchers of its certificate folders would keep it running.
  process.exit();
}

main();
