apiVersion: v2
name: lifecycle-guard
description: A Kubewarden policy that hardens and validates new objects, never blocks cleanup, and has no bypass
version: 0.1.0
appVersion: 0.1.0
keywords: [kubewarden, admission, pod-security]
