//go:build linux

package main

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	memberName    = "etcd.k3s.cattle.io/node-name"
	memberAddress = "etcd.k3s.cattle.io/node-address"
	removeMember  = "etcd.k3s.cattle.io/remove"
	removedMember = "etcd.k3s.cattle.io/removed-node-name"
	etcdRole      = "node-role.kubernetes.io/etcd"
	etcdFinalizer = "wrangler.cattle.io/managed-etcd-controller"
)

// syncMembers acts only on etcd's leader. It promotes learners, and keeps members and Nodes in step.
func (s *server) syncMembers(ctx context.Context) error {
	var status etcdStatus
	if err := s.etcd.call(ctx, "/v3/maintenance/status", struct{}{}, &status); err != nil || status.Leader != status.Header.MemberID {
		return err
	}
	var list memberList
	if err := s.etcd.call(ctx, "/v3/cluster/member/list", struct{}{}, &list); err != nil {
		return err
	}
	var errs []error
	for _, m := range list.Members {
		if m.IsLearner {
			errs = append(errs, s.etcd.call(ctx, "/v3/cluster/member/promote", member{ID: m.ID}, &struct{}{}))
		}
	}
	nodes, err := s.kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, node := range nodes.Items {
		errs = append(errs, s.syncMember(ctx, &node, list.Members, status.Leader))
	}
	return errors.Join(errs...)
}

func (s *server) syncMember(ctx context.Context, node *corev1.Node, members []member, leader uint64) error {
	before := node.DeepCopy()
	var own member
	if i := slices.IndexFunc(members, func(m member) bool { return m.Name != "" && m.Name == node.Annotations[memberName] }); i >= 0 {
		own = members[i]
	}
	deleted, asked := node.DeletionTimestamp != nil, node.Annotations[removeMember] == "true"
	if (deleted || asked) && own.ID != 0 {
		next := slices.IndexFunc(members, func(m member) bool { return !m.IsLearner && m.ID != own.ID })
		switch {
		case next < 0 && !deleted:
			logf("error", "etcd member removal rejected, clearing remove annotation")
			delete(node.Annotations, removeMember)
			return s.update(ctx, before, node)
		case next < 0:
			return errors.New("etcdserver: re-configuration failed due to not enough started members")
		case own.ID == leader:
			return s.etcd.call(ctx, "/v3/maintenance/transfer-leadership", struct {
				TargetID uint64 `json:"targetID,string"`
			}{members[next].ID}, &struct{}{})
		}
		logf("info", "Removing name=%s from etcd", own.Name)
		return s.etcd.call(ctx, "/v3/cluster/member/remove", member{ID: own.ID}, &struct{}{})
	}

	switch has := slices.Contains(node.Finalizers, etcdFinalizer); {
	case deleted:
		node.Finalizers = slices.DeleteFunc(node.Finalizers, func(f string) bool { return f == etcdFinalizer })
	case !has:
		node.Finalizers = append(node.Finalizers, etcdFinalizer)
	case asked && node.Annotations[memberName] != "":
		node.Annotations[removedMember] = node.Annotations[memberName]
		for _, key := range []string{removeMember, memberName, memberAddress} {
			delete(node.Annotations, key)
		}
	case node.Labels[etcdRole] != "":
		voter := own.ID != 0 && !own.IsLearner
		if holds(node, "EtcdIsVoter") != voter {
			return setCondition(ctx, s.kube, node, "EtcdIsVoter", voter, "MemberNotLearner", "")
		}
	}
	return s.update(ctx, before, node)
}
