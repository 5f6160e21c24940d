// A real API server admits the exported manifests, and their pods, under `restricted`.
import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';

import { AWKWARD, documents, exportText } from '../e2e/export/exporting.js';
import { World } from '../e2e/lib/index.js';
import { Cluster } from './cluster.js';
import { AWKWARD_FOLDER, needsPlatform, SERVERS } from './platforms.js';

const CORE = '/api/v1/namespaces/test';
const COLLECTIONS = {
  NetworkPolicy: '/apis/networking.k8s.io/v1/namespaces/test/networkpolicies',
  ConfigMap: `${CORE}/configmaps`,
  PersistentVolumeClaim: `${CORE}/persistentvolumeclaims`,
  Deployment: '/apis/apps/v1/namespaces/test/deployments',
  Service: `${CORE}/services`,
};

describe('in a restricted namespace', { skip: needsPlatform('kube-apiserver') }, () => {
  let world, cluster;
  const pods = async (query = '') => (await cluster.get(`${CORE}/pods${query}`)).items;

  before(async () => {
    world = new World();
    cluster = new Cluster(world);
    await cluster.start();
    const labels = {
      'pod-security.kubernetes.io/enforce': 'restricted',
      'pod-security.kubernetes.io/warn': 'restricted',
    };
    const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'test', labels } };
    await cluster.request('POST', '/api/v1/namespaces', JSON.stringify(namespace));
    const account = () => cluster.request('GET', `${CORE}/serviceaccounts/default`);
    await cluster.waitFor('a service account', async () => (await account()).status === 200);
  });
  after(() => world.dispose());

  test('every object is admitted as it is written, without a warning', async () => {
    const text = await exportText(world, 'kubernetes', SERVERS, { flags: ['--allow-weaker'] });
    const objects = text.split(/^---\n/m).slice(1);
    assert.equal(objects.length, 15);
    for (const object of objects) {
      const path = `${COLLECTIONS[documents(object)[0].kind]}?fieldValidation=Strict`;
      const reply = await cluster.request('POST', path, object);
      assert.deepEqual([reply.status, reply.warning], [201, undefined], reply.text);
    }
  });

  test('each Deployment gets its pod, which its Service and NetworkPolicy select', async () => {
    await cluster.waitFor('three pods', async () => (await pods()).length === 3);
    const selectors = [
      ...(await cluster.get(COLLECTIONS.Service)).items.map(({ spec }) => spec.selector),
      ...(await cluster.get(COLLECTIONS.NetworkPolicy)).items.map(
        ({ spec }) => spec.podSelector.matchLabels,
      ),
    ];
    assert.equal(selectors.length, 6);
    for (const selector of selectors) {
      const query = Object.entries(selector).map((pair) => pair.join('='));
      assert.equal((await pods(`?labelSelector=${query}`)).length, 1);
    }
  });

  test('the same pod without its hardening is refused', async () => {
    const [{ spec }] = await pods();
    delete spec.containers[0].securityContext;
    const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'soft' }, spec };
    const reply = await cluster.request('POST', `${CORE}/pods`, JSON.stringify(pod));
    assert.equal(reply.status, 403);
    assert.match(reply.text, /violates PodSecurity/);
  });

  test('text arrives as it was, and stands nowhere that Kubernetes expands', async () => {
    const { metadata, spec } = (await pods()).find((pod) => pod.metadata.name.includes('odd'));
    const [{ args, env, volumeMounts }] = spec.containers;
    const name = metadata.labels['app.kubernetes.io/name'];
    const { data } = await cluster.get(`${COLLECTIONS.ConfigMap}/${name}`);

    assert.deepEqual(documents(data['config.yaml'])[0].servers['1_Odd.Name-'].args, AWKWARD);
    assert.ok(volumeMounts.some(({ mountPath }) => mountPath === AWKWARD_FOLDER));
    assert.doesNotMatch(args.join(' '), /\$/);
    assert.deepEqual(
      env.map(({ value, valueFrom }) => value ?? valueFrom.secretKeyRef.name),
      ['/home/mcpcage', ...Array(4).fill(name)],
    );
    assert.ok(!spec.volumes.some((volume) => volume.projected), 'no token of the cluster');
  });
});
